"""The sets of columns that are shuffled and dropped together."""

from collections.abc import Sequence
from dataclasses import dataclass

from reportgen.errors import ConfigError, suggestion
from reportgen.measures.association import associations, basis, clusters, exact_copies
from reportgen.measures.sampling import generator, random_rows
from reportgen.studies.review.settings import Settings
from reportgen.studies.review.subject import Subject

Columns = tuple[int, ...]

_ROWS = 5_000
# A number takes one place and a label one for each level. The leading features go first.
_PLACES = 3_000
_NAMED_MEMBERS = 3


@dataclass(frozen=True)
class Group:
    name: str
    columns: Columns
    association: float | None  # None if the config named it


@dataclass(frozen=True)
class Grouping:
    groups: list[Group]  # the config's first
    copies: dict[int, list[int]]  # for a column with exact copies, the others

    def group_of(self, column: int) -> Group | None:
        return next((group for group in self.groups if column in group.columns), None)

    def copies_outside(self, columns: Sequence[int]) -> list[int]:
        """Other columns that hold exactly what these hold; empty unless each has a copy left."""
        left = [[c for c in self.copies.get(column, []) if c not in columns] for column in columns]
        return list(dict.fromkeys(c for copies in left for c in copies)) if all(left) else []


def named_groups(named: dict[str, list[str]], features: list[str]) -> list[Group]:
    index = {feature: column for column, feature in enumerate(features)}
    groups = []
    for name, members in named.items():
        if not members:
            raise ConfigError(f"groups.named.{name} is empty. List its columns, or remove it.")
        for member in members:
            if member not in index:
                raise ConfigError(
                    f"groups.named.{name} lists {member!r}, which is not an input of the model."
                    + (suggestion(member, index) or " Remove it from the group.")
                )
        groups.append(Group(name, tuple(dict.fromkeys(index[m] for m in members)), None))
    return groups


def find_groups(
    subject: Subject, settings: Settings, named: list[Group], order: Sequence[int]
) -> Grouping:
    """`order` lists every column, the most important first."""
    frames = [rows.frame for rows in (subject.train, subject.held_out) if rows is not None]
    place = {column: place for place, column in enumerate(order)}
    copies = {
        column: sorted(set(same) - {column}, key=place.__getitem__)
        for same in exact_copies(frames)
        for column in same
    }
    # One column speaks for its copies, so that no clustering can part them.
    speakers = [c for c in order if c not in copies or place[c] < place[copies[c][0]]]
    groups, taken = list(named), {frozenset(group.columns) for group in named}
    for cluster, association in _clusters(subject, settings, speakers):
        members = {member for column in cluster for member in (column, *copies.get(column, []))}
        if len(members) > 1 and frozenset(members) not in taken:
            columns = tuple(sorted(members, key=place.__getitem__))
            groups.append(
                Group(_name([subject.features[c] for c in columns]), columns, association)
            )
    return Grouping(groups, copies)


def _clusters(
    subject: Subject, settings: Settings, columns: list[int]
) -> list[tuple[list[int], float]]:
    rows = subject.known
    frame = rows.frame.iloc[random_rows(rows, _ROWS, generator(settings.seed, "screened"))]
    bases, places = {}, 0
    for column in columns:
        if places >= _PLACES:
            break
        spanned = basis(frame.iloc[:, column], subject.model.columns[column].kind != "number")
        if spanned.size:
            bases[column] = spanned
            places += spanned.shape[1]
    compared, found = list(bases), []
    if compared:
        strengths = associations(list(bases.values()))
        for members, association in clusters(strengths, settings.groups.threshold):
            found.append(([compared[member] for member in members], association))
    return found + [([column], 1.0) for column in columns if column not in bases]


def _name(members: list[str]) -> str:
    if len(members) <= _NAMED_MEMBERS:
        return " + ".join(members)
    return f"{members[0]} + {members[1]} + \N{HORIZONTAL ELLIPSIS} ({len(members)})"
