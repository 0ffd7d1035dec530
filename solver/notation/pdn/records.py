"""Finds where each game begins and ends, so that a bad game spoils no other."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from solver.notation.pdn.tokens import MAX_GAME_LENGTH, TAG_NAME, Kind, Token

_TAGS = (Kind.TAG, Kind.BAD_TAG)
_REMARKS = (Kind.COMMENT, Kind.WORD, Kind.PUNCTUATION)


@dataclass(slots=True)
class Record:
    """The tokens of one game. Prose around it has become comments, and a star that is a mark has become `$7`."""

    tokens: list[Token] = field(default_factory=list)
    tag_names: set[str] = field(default_factory=set)
    length: int = 0
    depth: int = 0
    numbered: bool = False
    has_moves: bool = False
    ending: int | None = None
    """The index of the token that ends the game."""
    overflow_line: int | None = None
    """Where the game grew too long. It is given up at once, and the rest of it is skipped."""

    @property
    def begun(self) -> bool:
        return bool(self.tag_names) or self.has_moves or self.numbered

    @property
    def text(self) -> str:
        return "".join(token.gap + token.text for token in self.tokens).strip() + "\n"

    def add(self, token: Token) -> None:
        self.length += len(token.gap) + len(token.text)
        if token.kind is Kind.OVERFLOW or self.length > MAX_GAME_LENGTH:
            self.overflow_line = token.line
            return
        if token.kind is Kind.WORD and (self.ending is not None or not self.begun):
            token = token._replace(value=token.text)
        elif token.kind is Kind.STAR and self.depth:
            token = _only_move(token)
        elif token.kind in (Kind.STAR, Kind.RESULT) and not self.depth and self.ending is None:
            self.ending = len(self.tokens)
        elif token.kind in _TAGS:
            self.tag_names.add(tag_name(token).lower())
        self.depth = max(0, self.depth + (token.kind is Kind.OPEN) - (token.kind is Kind.CLOSE))
        self.numbered |= token.kind is Kind.NUMBER
        self.has_moves |= token.kind is Kind.MOVE
        self.tokens.append(token)


def split_games(tokens: Iterable[Token]) -> Iterator[Record]:
    """Remarks between games go with the game before them up to the first blank line, then with the next."""
    record, upcoming = Record(), Record()
    previous = None
    for token in _with_stars_as_marks(tokens):
        if record.overflow_line is not None:
            record.has_moves |= token.kind is Kind.MOVE
            is_next_game = token.kind in _TAGS and (
                record.has_moves or not record.tag_names or tag_name(token).lower() in record.tag_names
            )
            if not is_next_game:
                continue
            record = Record()
        between_games = record.ending is not None or not record.begun
        if between_games and previous and _continues_prose(previous, token):
            token = token._replace(kind=Kind.WORD)
        previous = token
        if record.ending is None:
            if token.kind in _TAGS and _is_complete_before(record, token):
                yield record
                record = Record()
            record.add(token)
        elif token.kind in _REMARKS:
            (upcoming if upcoming.length or token.starts_paragraph else record).add(token)
        elif not upcoming.length and token.kind in (Kind.STAR, Kind.RESULT) and not token.starts_paragraph:
            record.add(token)
        elif not upcoming.length and _goes_on_after_star(record, token):
            record.tokens[record.ending] = _only_move(record.tokens[record.ending])
            record.ending = None
            record.add(token)
        else:
            yield record
            record, upcoming = upcoming, Record()
            record.add(token)
        if upcoming.overflow_line is not None:
            yield record
            record, upcoming = upcoming, Record()
        if record.overflow_line is not None:
            yield record
    if record.tokens and record.overflow_line is None:
        record.tokens += upcoming.tokens
        yield record


def tag_name(token: Token) -> str:
    name = TAG_NAME.search(token.text)
    return name[0] if name else ""


def _with_stars_as_marks(tokens: Iterable[Token]) -> Iterator[Token]:
    """A star glued to a move is a mark, unless only remarks part it from the next game or the end."""
    held: list[Token] = []
    held_length, follows_move = 0, False
    for token in tokens:
        if held and (token.kind not in _REMARKS or held_length > MAX_GAME_LENGTH):
            starts_game = token.kind in _TAGS or (token.kind is Kind.NUMBER and token.text == "1.")
            yield held[0] if starts_game else _only_move(held[0])
            yield from held[1:]
            held, held_length = [], 0
        if held or (token.kind is Kind.STAR and follows_move and not token.gap):
            held.append(token)
            held_length += len(token.gap) + len(token.text)
        else:
            yield token
        follows_move = token.kind in (Kind.MOVE, Kind.MARK)
    yield from held


def _is_complete_before(record: Record, tag: Token) -> bool:
    """A game with no moves and no result ends where a new paragraph repeats one of its tags."""
    return record.has_moves or (tag.starts_paragraph and tag_name(tag).lower() in record.tag_names)


def _continues_prose(previous: Token, token: Token) -> bool:
    """A title such as `Games 1-10 (part 2)` holds no moves."""
    if previous.kind is not Kind.WORD or previous.line != token.line:
        return False
    return token.kind not in (Kind.TAG, Kind.COMMENT) and not _is_first_number(token)


def _goes_on_after_star(record: Record, token: Token) -> bool:
    assert record.ending is not None
    if record.tokens[record.ending].kind is not Kind.STAR or not record.has_moves or token.starts_paragraph:
        return False
    if token.kind is Kind.MOVE:
        return record.numbered or bool(record.tag_names)
    return token.kind is Kind.OPEN or (token.kind is Kind.NUMBER and token.text != "1.")


def _is_first_number(token: Token) -> bool:
    return token.kind is Kind.NUMBER and token.text == "1." and bool(token.gap)


def _only_move(star: Token) -> Token:
    return star._replace(kind=Kind.CODE, value="7")
