"""The constants and coefficients for each number of fraction bits, exactly as the Cairo sources have them."""

from collections.abc import Mapping
from typing import NamedTuple


class Constants(NamedTuple):
    """Codes, so `~n` is the raw value -n. A polynomial starts with its highest coefficient."""

    pi: int
    half_pi: int
    two_pi: int
    """This is not always twice `pi`."""
    sixth_pi: int
    tan_sixth_pi: int
    seven_tenths: int
    log2_e: int
    ln_2: int
    log10_2: int
    exp2_polynomial: tuple[int, ...]
    """This polynomial serves inputs from 0 to 1."""
    log2_polynomial: tuple[int, ...]
    """This polynomial serves inputs from 1 to 2."""
    atan_polynomial: tuple[int, ...]
    """It serves inputs from 0 to 0.7."""
    sine_start_errors: Mapping[int, int] = {}
    atan_start_errors: Mapping[int, int] = {}
    """The slots of each table whose start is off its formula, and by how many raw units."""


# fmt: off
FRACTION_16 = Constants(
    pi=205887,
    half_pi=102944,
    two_pi=411775,
    sixth_pi=34315,
    tan_sixth_pi=37837,
    seven_tenths=45875,
    log2_e=94548,
    ln_2=45426,
    log10_2=19728,
    exp2_polynomial=(1, 10, 87, 630, 3638, 15743, 45426, 65536),
    log2_polynomial=(~596, 8116, ~49044, 172935, ~394096, 608566, ~655828, 534433, ~224487),
    atan_polynomial=(~120, ~3066, 12727, ~17170, 2865, 12456, 90, ~21852, 0, 65536, 0),
    sine_start_errors={
        10: 2, 40: -4, 50: 7, 80: 1, 90: 3, 100: 15, 120: -3, 130: 9, 150: 1, 190: -3, 200: -2, 230: 3, 240: 4,
    },
    atan_start_errors={10: 3, 20: 6, 30: -1, 40: 3, 50: 6, 60: 9},
)

FRACTION_23 = Constants(
    pi=26353589,
    half_pi=13176795,
    two_pi=52707178,
    sixth_pi=4392265,
    tan_sixth_pi=4843165,
    seven_tenths=5872026,
    log2_e=12102203,
    ln_2=5814540,
    log10_2=2525223,
    exp2_polynomial=(19, 105, 1324, 11159, 80695, 465599, 2015166, 5814540, 8388608),
    log2_polynomial=(~76243, 1038893, ~6277679, 22135645, ~50444339, 77896489, ~83945943, 68407458, ~28734280),
    atan_polynomial=(~15363, ~392482, 1629064, ~2197820, 366693, 1594324, 11519, ~2797104, 34, 8388608, 0),
    sine_start_errors={10: 4, 40: -3, 80: 3, 90: 7, 100: 42, 130: 4, 150: 2, 190: -1, 200: 2, 230: 5, 240: -1},
    atan_start_errors={10: -2, 20: 6, 30: 4, 40: 3, 50: 1, 60: 9},
)

FRACTION_32 = Constants(
    pi=13493037705,
    half_pi=6746518852,
    two_pi=26986075409,
    sixth_pi=2248839617,
    tan_sixth_pi=2479700525,
    seven_tenths=3006477107,
    log2_e=6196328018,
    ln_2=2977044472,
    log10_2=1292913986,
    exp2_polynomial=(9707, 53974, 677974, 5713580, 41315679, 238386709, 1031765214, 2977044459, 4294967296),
    log2_polynomial=(
        ~39036580, 531913440, ~3214171660, 11333450393, ~25827501665, 39883002199, ~42980322874, 35024618493,
        ~14711951564,
    ),
    atan_polynomial=(
        ~7866091, ~200950905, 834081193, ~1125283850, 187746747, 816293925, 5897657, ~1432117161, 17657, 4294967059, 0,
    ),
)

FRACTION_64 = Constants(
    pi=57952155664616982739,
    half_pi=28976077832308491370,
    two_pi=115904311329233965478,
    sixth_pi=9658692610769497123,
    tan_sixth_pi=10650232656328343401,  # one digit is wrong in the source: the true value ends in 628343401
    seven_tenths=12912720851596686131,
    log2_e=26613026195688644984,
    ln_2=12786308645202655660,
    log10_2=5553023288523357132,
    exp2_polynomial=(
        41691949755436, 231817862090993, 2911875592466782, 24539637786416367, 177449490038807528, 1023863119786103800,
        4431397849999009866, 12786308590235521577, 18446744073709551616,
    ),
    log2_polynomial=(
        ~167660832607149504, 2284550827067371376, ~13804762162529339368, 48676798788932142400, ~110928274989790216568,
        171296190111888966192, ~184599081115266689944, 150429590981271126408, ~63187350828072553424,
    ),
    atan_polynomial=(
        ~33784601907694228, ~863077567022907619, 3582351446937658863, ~4833057334070945981, 806366139934153963,
        3505955710573417812, 25330242983263508, ~6150896368532115927, 75835542453775, 18446743057812048409, 0,
    ),
)
# fmt: on
