"""Self-contained pages. Every value is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from qsift.report import text


def page(template: str, **values: Any) -> bytes:
    """Fill in one of `templates/`."""
    environment = Environment(
        loader=PackageLoader("qsift.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"score": text.score, "change": text.change, "count": "{:,}".format}
    return (
        environment.get_template(template).render(span=text.span, score=text.score, **values).encode(errors="replace")
    )
