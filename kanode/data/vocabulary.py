"""The words by which people name their columns, and what they write for a gap."""

import re


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
VALUE = _words(
    r"[-+−<>]?[.,]?\d(?:[\d \u00a0\u202f\u2009.,:/'’+-]|e[-+]?\d|t\d|[ap]\.?m|days?|z$)*(?<![,/])"
    r"|\d.*:\d\d(?:\.\d+)?(?: ?[ap]m)? ?[a-z]{3,4}"
    rf"|(?:[a-z]{{3,9}},? )?(?:\d{{1,4}}(?:st|nd|rd|th)?[ ./-]{{0,2}})?{_MONTH}[ .,/-]{{1,2}}\d.*"
)
GAPS = {"-", "--", "---", "–", "—", ".", "?", "missing", "null", "none", "NaT"}
GAPS |= {"na", "n/a", "n.a.", "#n/a", "<na>", "NaN", "-NaN"}
# What loggers write for a gap: nines, the ends of the integer types, or something vast.
GAP_CODE = _words(
    r"-?(?:9{2,8}(?:\.9+)?|9\.99+|8888+|3276[78]|65535|214748364[78]|4294967295|1e\+20)|-127"
    r"|.*e\+(?:[3-9]\d|\d{3})"
)

TIME_UNIT = r"ms|s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|d|days?|weeks?|months?|yrs?|years?"
_SUFFIX = rf"(?:[ _]*[(\[].*[)\]]|[ _/.,]*(?:in[ _])?(?:{TIME_UNIT})|[ _]utc)?"
# The surer names come first. A capital T is more often a temperature.
TIME_NAMES = [
    _words(
        r"(?:(?-i:t)(?![a-z])|(?:elapsed[ _]?|date[ _/]?)?times?(?:[ _]?(?:stamp|point))?|elapsed"
        rf"|date|datum|fecha|zeit|temps|tiempo|tijd|время|時間|时间){_SUFFIX}"
    ),
    _words(rf"(?:sec(?:ond)?s?|minutes?|hours?|days?|weeks?|months?|years?){_SUFFIX}"),
]
CALENDAR = [
    *map(_words, ["year|yr|yyyy", "month|mon?|mm", "day|dy|dd", "hour|hr|hh", "minute|min|mn"]),
    _words("second|sec|ss"),
]

_NUMBERED = r"[ _.-]?(?:id|no\.?|nr\.?|number|name|#)?"
RUN_NAME = _words(
    r"(?:run|series|traj(?:ectory)?|experiment|trial|rep(?:licate)?|batch|subject|patient|group"
    rf"|participant|individual|animal|mouse|rat|well|flask){_NUMBERED}|id|.+[ _]id"
)
COUNTED = _words("individual|animal|mouse|rat|well")  # Unless its values repeat, it is a state.
INDEX_NAME = _words(
    rf"(?:index|idx|row|record|sample|scan|obs|unnamed: 0){_NUMBERED}|#|id|n[or]\.?"
)
TOTAL = _words(r"(?:grand |sub)?(?:totals?|sum|summe|gesamt|mean|average|avg|median|sd|std):?")

# The long layout has a column that names the variable, and one that holds its value.
VARIABLE_NAME = _words(rf"(?:variable|var|parameter|analyte|quantity|metric|observable){_NUMBERED}")
VALUE_NAME = _words("values?|val|measurement|reading|result")

SPREAD = _words(r"sd|s\.d\.|std|st(?:d|andard)?[ _.]*dev(?:iation)?")
_ERROR = rf"{SPREAD.pattern}|sem?|s\.e\.|(?:std?|standard)?[ _.]*err(?:or)?|sigma|σ|±|uncertainty"
ERROR_NAME = _words(rf"(?:(.+?)[ _.(-]+)??({_ERROR})(?:[ _.(-]+(.+?))?\)?")
STATISTIC = _words(rf"{SPREAD.pattern}|sem|(?-i:se|SE)|s\.e\.|err(?!or)|standard|±|uncertainty")
BOUND_NAME = _words(r"(?:.+[ _.])?(?:ci|[lu]cl|lower|upper|min|max|median|cv)(?:\d*|[ _.].*)")
MEAN = _words(r"(?<![a-z])(?:mean|avg|average)(?![a-z])")
COUNT_NAME = _words(r"n|n[ _]?(?:obs|reps?|samples)|replicates|count|(.+)[ _]n")
