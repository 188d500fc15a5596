"""The line in which gpugraph's own files describe themselves: `gpugraph format=1 directed=true`.

It is a comment in text files, and metadata in Parquet files. docs/files.md defines it.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

FORMAT = 2  # it adds two sides; a plain graph is still written in format 1


@dataclass(frozen=True)
class Declaration:
    """The fields of the line that describes a file. `str` formats them as that line."""

    directed: bool | None = None
    text_ids: bool = False  # the ids are strings, even if all look like integers
    first_id: int = 1  # the id of the first row of a Matrix Market file
    has_checksum: bool = False
    bipartite: bool = False
    integer_side: str | None = None  # the side whose ids are integers despite `text_ids`
    first_right_id: int = 1

    def __str__(self) -> str:
        text = f"gpugraph format={1 + self.bipartite} directed={str(bool(self.directed)).lower()}"
        text += " ids=text" if self.text_ids else ""
        text += " checksum=true" if self.has_checksum else ""
        text += " bipartite=true" if self.bipartite else ""
        text += f" integers={self.integer_side}" if self.integer_side else ""
        text += f" first-right-id={self.first_right_id}" if self.first_right_id != 1 else ""
        return text + (f" first-id={self.first_id}" if self.first_id != 1 else "")

    @classmethod
    def among(cls, comments: Iterable[str]) -> "Declaration":
        """Parse the first declaration among the comments. Without one, return the defaults."""
        for comment in comments:
            if match := re.match(r"[#%\s]*gpugraph (?:format=(\d{1,9})|ids=text)", comment):
                if int(match[1] or FORMAT) > FORMAT:
                    raise ValueError(
                        f"it is in gpugraph's format {match[1]}, and this version reads up to "
                        f"format {FORMAT}; upgrade gpugraph"
                    )
                said = dict(re.findall(r"([\w-]+)=([\w-]+)", comment))
                directed = {"true": True, "false": False}.get(said.get("directed", ""))
                text_ids = said.get("ids") == "text"
                first, right = (_integer(said, name) for name in ("first-id", "first-right-id"))
                sides = said.get("bipartite") == "true", said.get("integers"), right
                return cls(directed, text_ids, first, "checksum" in said, *sides)
        return cls()


def _integer(said: dict[str, str], name: str) -> int:
    if not re.fullmatch(r"-?\d{1,19}", value := said.get(name, "1")):
        raise ValueError(f"its {name}={value} is not an integer; correct it")
    return int(value)
