"""ClassAd expressions as text."""

from __future__ import annotations

import math

from poolwatch.condor.bindings import classad2


def normalize(expression: str) -> str:
    """The expression on one line, as HTCondor spells it. ValueError if it does not parse."""
    try:
        parsed = classad2.ExprTree(expression.strip())
    except Exception as error:  # SyntaxError in 23, ClassAdException in 25
        raise ValueError(expression) from error
    return " ".join(line.strip() for line in str(parsed).splitlines()).strip()


def attributes_of(*expressions: str) -> list[str]:
    """The attributes that the expressions read, each once."""
    found = classad2.ClassAd().externalRefs(classad2.ExprTree("{" + ", ".join(expressions) + "}"))
    names = {name.lower(): name for name in (reference.split(".")[0] for reference in found)}
    return sorted(name for lowered, name in names.items() if lowered not in ("", "my", "target"))


def is_true(expression: str) -> str:
    """An expression that is true where condor_q -constraint would select, and else false: never undefined or error."""
    return f"((({expression}) && true) =?= true)"


def number(expression: str) -> float | None:
    try:
        value = classad2.ExprTree(normalize(expression)).eval()
    except ValueError:
        return None
    if type(value) is float and math.isfinite(value):
        return int(value) if value.is_integer() else value
    return value if type(value) is int else None
