"""Ascend CANN's ConcatD and its wrapper aclnnCat. They follow the published rules, unconfirmed on hardware."""

from ops.runtimes.cann.casts import promote
from ops.runtimes.cann.concatenation import cat, concat_d
from ops.runtimes.cann.memory import from_bytes, to_bytes
from ops.runtimes.cann.products import DTYPES, PRODUCTS

__all__ = ["DTYPES", "PRODUCTS", "cat", "concat_d", "from_bytes", "promote", "to_bytes"]
