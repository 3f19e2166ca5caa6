"""Units of measure. They are dropped from an answer, and looked at only to tell 5 cm from 5 km."""

_SPELLINGS = """
    mm millimeter millimetre; cm centimeter centimetre; dm decimeter; m meter metre; km kilometer kilometre
    nm nanometer; in inch inches; ft foot feet; yd yard; mi mile; ha hectare; acre
    mg milligram; g gram; kg kilogram kilo; lb lbs pound; oz ounce; ton tonne
    ml mL milliliter millilitre; L l liter litre; gal gallon; qt quart; cc
    ms millisecond; s sec second; min minute; h hr hrs hour; day; wk week; month; yr year
    mph; kph kmh; rpm; Hz hertz; kHz; MHz; GHz; rad radian
    N newton; kN; J joule; kJ; cal calorie; kcal; eV; keV; MeV; GeV; W watt; kW; kWh; V volt; mV; A amp ampere; mA
    ohm; Pa pascal; kPa; atm; K kelvin; C Celsius; F Fahrenheit; mol mole; M molar; KB kB; MB; GB; TB
    USD dollar; cent; EUR euro; GBP; JPY yen; CNY RMB yuan; INR Rs rupee; am AM; pm PM; BC BCE; AD CE
"""
_UNITS = {word: group.split()[0] for group in _SPELLINGS.replace("\n", ";").split(";") for word in group.split()}
_ORDINAL_ENDINGS = {"st", "nd", "rd", "th"}


def unit_named(word: str) -> str:
    """The symbol of the unit that `word` names, or "" when it names none."""
    spelled_out = word.lower().removesuffix("s") if len(word) > 3 else word
    return _UNITS.get(word) or _UNITS.get(spelled_out, "")


def is_unit(word: str) -> bool:
    """Whether `word` may follow a number, as in 5cm or 5th, without being a product of variables."""
    return bool(unit_named(word)) or word in _ORDINAL_ENDINGS or word == "sq"
