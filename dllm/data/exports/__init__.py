"""Publishers' own exports, which are recognised by their columns. To add one, write a module and list it here."""

from pkgutil import resolve_name

from dllm.data.exports.download import Export

_NAMES = (
    "assistments:YEAR_2009",
    "assistments:YEAR_2012",
    "eedi:EXPORT",
    "ednet:KT1",
    "junyi:YEAR_2015",
    "junyi:YEAR_2020",
    "datashop:STEPS",
    "datashop:TRANSACTIONS",
    "educdm:EXPORT",
)

EXPORTS: list[Export] = [resolve_name(f"{__name__}.{name}") for name in _NAMES]
