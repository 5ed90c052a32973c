"""What a field of a sources file may hold, and the expressions that it is written in."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

_MOST_REPEATS = 100_000


def check_selector(css: str) -> str:
    try:
        LexborHTMLParser("").css(css)
    except SelectolaxError:
        raise ValueError(f"{css!r} is not a CSS selector") from None
    return css


def check_jmespath(expression: str) -> str:
    import jmespath

    try:
        _check_calls(jmespath.compile(expression).parsed)
    except (jmespath.exceptions.JMESPathError, RecursionError):
        hint = "" if expression.isascii() else "; put a key that is not ASCII in double quotes"
        raise ValueError(f"{expression!r} is not a JMESPath expression{hint}") from None
    return expression


def _check_calls(node: Any) -> None:
    """The library would find a wrong call only on meeting data."""
    from jmespath.functions import Functions

    if not isinstance(node, dict):
        return
    if node["type"] == "function_expression":
        name, given = node["value"], len(node["children"])
        if name not in Functions.FUNCTION_TABLE:
            raise ValueError(f"JMESPath has no function {name}()")
        wanted = Functions.FUNCTION_TABLE[name]["signature"]
        if given < len(wanted) or (given > len(wanted) and not wanted[-1].get("variadic")):
            raise ValueError(f"{name}() has the wrong number of arguments")
    for child in node["children"]:
        _check_calls(child)


def _pattern(pattern: str) -> str:
    import regex

    # The library writes repeats out in memory, and those of groups may be nested.
    of_groups = math.prod(int(n) or 1 for n in regex.findall(r"\)\{(\d+)", pattern))
    longest = max(map(int, regex.findall(r"[^)]\{(\d+)", pattern)), default=1)
    if of_groups * max(longest, 1) > _MOST_REPEATS:
        raise ValueError(f"{pattern!r} repeats over {_MOST_REPEATS:,} times")
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return pattern


def _locale(tag: str) -> str:
    import babel

    try:
        babel.Locale.parse(tag.replace("-", "_"))
    except (ValueError, babel.UnknownLocaleError):
        raise ValueError(f"{tag!r} is not a locale, such as de or es-CL") from None
    return tag


Selector = Annotated[str, AfterValidator(check_selector)]
JsonPath = Annotated[str, AfterValidator(check_jmespath)]
Locale = Annotated[str, AfterValidator(_locale)]
Kind = Literal["text", "number", "price", "rating", "date"]

AUTO_FIELDS = (
    *("name", "price", "currency", "availability", "sku", "gtin", "brand", "rating"),
    *("review_count", "price_source"),
)

STRICT = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class FieldRule(BaseModel):
    """Its steps run in the order of its keys here."""

    model_config = STRICT

    css: Selector | None = None
    attribute: str | None = Field(None, min_length=1)
    path: JsonPath | None = Field(None, alias="json")
    regex: Annotated[str, Field(min_length=1), AfterValidator(_pattern)] | None = None
    kind: Kind | None = Field(None, alias="as")
    value: Any = None
    required: bool = False

    @model_validator(mode="after")
    def _a_constant_stands_alone(self) -> Self:
        if self.value is None:
            return self
        if self.css or self.attribute or self.path or self.regex or self.kind:
            raise ValueError(
                "a value is a constant, so it takes no css, attribute, json, regex or as"
            )
        is_number = isinstance(self.value, int | float) and abs(self.value) < 2**63
        if not is_number and not (isinstance(self.value, str) and "\0" not in self.value):
            raise ValueError("its value must be text or a number")
        return self
