"""Units of measure. They are dropped from an answer, and looked at only where the gold has one too."""

from fractions import Fraction

# Directions count as units, as "5% gain" is no "5% loss".
_SPELLINGS = """
    mm millimeter millimetre; cm centimeter centimetre; dm decimeter; m meter metre; km kilometer kilometre
    nm nanometer; in inch inches; ft foot feet; yd yard; mi mile; ha hectare; acre
    mg milligram; g gram; kg kilogram kilo; lb lbs pound; oz ounce; ton tonne
    ml mL milliliter millilitre; L l liter litre; gal gallon; qt quart; cc
    ms millisecond; s sec second; min minute; h hr hrs hour; day; wk week; month; yr year
    mph; kph kmh kmph; rpm; Hz hertz; kHz; MHz; GHz; rad radian
    N newton; kN; J joule; kJ; cal calorie; kcal; eV; keV; MeV; GeV; W watt; kW; kWh; V volt; mV; A amp ampere; mA
    ohm; Pa pascal; kPa; atm; K kelvin; C Celsius; F Fahrenheit; mol mole; M molar; KB kB; MB; GB; TB
    USD dollar; cent; EUR euro; GBP; JPY yen; CNY RMB yuan; INR Rs rupee; am AM; pm PM; BC BCE; AD CE
    increase gain profit; decrease loss; north; south; east; west
"""
_UNITS = {word: group.split()[0] for group in _SPELLINGS.replace("\n", ";").split(";") for word in group.split()}
_ORDINAL_ENDINGS = {"st", "nd", "rd", "th"}
_SIZES = [
    {"nm": 1, "mm": 10**6, "cm": 10**7, "dm": 10**8, "m": 10**9, "km": 10**12},
    {"in": 1, "ft": 12, "yd": 36, "mi": 63_360},
    {"mg": 1, "g": 1000, "kg": 10**6},
    {"oz": 1, "lb": 16},
    {"ml": 1, "L": 1000},
    {"ms": 1, "s": 1000, "min": 60_000, "h": 3_600_000, "day": 86_400_000, "wk": 604_800_000},
    {"month": 1, "yr": 12},
    {"cent": 1, "USD": 100},
    {"J": 1, "kJ": 1000},
    {"W": 1, "kW": 1000},
]


def conversion(source: str, target: str) -> Fraction | None:
    """How many of the unit `target` make one `source`."""
    return next((Fraction(size[source], size[target]) for size in _SIZES if {source, target} <= size.keys()), None)


def unit_named(word: str) -> str:
    """The symbol of the unit that `word` names, or "" when it names none."""
    spelled_out = word.lower().removesuffix("s") if len(word) > 3 else word
    return _UNITS.get(word) or _UNITS.get(spelled_out, "")


def is_unit(word: str) -> bool:
    """Whether `word` may follow a number, as in 5cm or 5th, without being a product of variables."""
    return bool(unit_named(word)) or word in _ORDINAL_ENDINGS or word == "sq"
