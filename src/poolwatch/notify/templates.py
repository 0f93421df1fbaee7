"""Turn a digest's content into a subject and a body, with poolwatch's Jinja2 templates or the site's."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from poolwatch.errors import PoolwatchError
from poolwatch.jobs.cause import plural

try:
    import jinja2.meta
    import jinja2.sandbox
except ImportError as error:
    raise PoolwatchError(f"{sys.executable} cannot import Jinja2, which mail needs: install python3-jinja2") from error


class Templates:
    def __init__(self, of_site: Mapping[str, str]) -> None:
        """A site's template may extend or include poolwatch's, such as owner.j2."""
        self._of_site = of_site
        self._environment = jinja2.sandbox.SandboxedEnvironment(
            loader=jinja2.ChoiceLoader([jinja2.DictLoader(of_site), jinja2.FileSystemLoader(Path(__file__).parent)]),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._environment.filters["plural"] = plural

    def render(self, audience: str, content: Mapping[str, Any]) -> tuple[str, str]:
        try:
            text = "\n".join(
                self._environment.get_template(name).render(content) for name in self._for(audience, content)
            )
        except Exception as error:  # a template can raise anything
            line = f" in line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
            raise PoolwatchError(f"poolwatch_jobs_mail_templates.{audience} fails{line}: {error}") from error
        first, _, body = text.lstrip("\ufeff \n").partition("\n")
        if not first.lower().startswith("subject:"):
            raise PoolwatchError(f"poolwatch_jobs_mail_templates.{audience} must begin with a line `Subject: ...`")
        return " ".join(first.partition(":")[2].split()), body.strip("\n") + "\n"

    def _for(self, audience: str, content: Mapping[str, Any]) -> list[str]:
        """A site's template may be older than `troubles`. They then follow it, or are alone in poolwatch's own."""
        if audience not in self._of_site:
            return [f"{audience}.j2"]
        parsed = self._environment.parse(self._of_site[audience])
        read = {*jinja2.meta.find_undeclared_variables(parsed), *jinja2.meta.find_referenced_templates(parsed)}
        if not content["troubles"] or audience == "alarms" or read & {"troubles", "stuck", "owner.j2", "admins.j2"}:
            return [audience]
        has_more = any(content[topic] for topic in ("held", "stalled", "wasteful", "advice", "machines"))
        return [audience, "troubles.j2"] if has_more else [f"{audience}.j2"]
