import os

from hypothesis import HealthCheck, settings

# Many tests start an interpreter, and each would otherwise compile the whole package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# No deadline: the first example may wait for a kernel to compile.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
