"""Publishers' own exports, which are recognised by their columns. To add one, write a module and list it here."""

from dllm.data.exports import assistments, datashop, ednet, educdm, eedi, junyi

EXPORTS = (
    assistments.YEAR_2009,
    assistments.YEAR_2012,
    eedi.EXPORT,
    ednet.KT1,
    junyi.YEAR_2015,
    junyi.YEAR_2020,
    datashop.STEPS,
    datashop.TRANSACTIONS,
    educdm.EXPORT,
)
