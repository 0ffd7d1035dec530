import io
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbgen.errors import InputError
from solver.errors import IllegalMoveError
from solver.notation.moves import parse_moves
from solver.notation.pdn.game import Game, Variation
from solver.notation.pdn.reader import read_games
from solver.notation.pdn.writer import format_game
from solver.position import Move, Position

AWKWARD = ["{", "}", '"', "\\", "\n", "\r", "]", "(", "%", "*", " ", "1-0", '[Event "x"]', "\xe9", "a"]


def read_back(game, rules="english"):
    (restored,) = read_games(io.StringIO(format_game(game)), rules)
    return restored


def test_an_annotated_line():
    start = Position.from_fen("W:WK19,K23:B12,K28")
    game = Game.from_moves(start, parse_moves(start, "23-27 28-32 19-23"), {"Event": "Study", "Result": "0-1"})
    game.plies[0].mark = "?"
    game.plies[0].comments.append("Slow")
    game.plies[0].variations.append(Variation.from_moves(parse_moves(start, "19-15 28-24")))
    assert format_game(game) == (
        '[Event "Study"]\n[Result "0-1"]\n[GameType "21"]\n[FEN "W:WK19,K23:B12,K28"]\n'
        "1. 23-27? {Slow} (1. 19-15 28-24) 1... 28-32 2. 19-23 *\n\n"
    )
    assert read_back(game) == game


@pytest.mark.parametrize("rules", ["english", "crown-and-continue"])
def test_random_games_read_back(rules):
    generator = random.Random(2)
    for _ in range(10):
        position, moves = Position.start(), []
        while len(moves) < 120 and (legal := position.legal_moves(rules)):
            moves.append(generator.choice(legal))
            position = position.play(moves[-1], rules)
        game = Game.from_moves(Position.start(), moves, rules=rules)
        assert read_back(game, rules) == game
        assert max(map(len, format_game(game).splitlines())) <= 80


def test_what_pdn_cannot_hold_is_replaced():
    restored = read_back(Game(tags=[("Site", 'a\n"b" \\')], comments=["a {b} c", "a { b"]))
    assert (restored.tags, restored.comments) == ([("Site", 'a "b" \\')], ["a (b) c", "a { b"])


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(AWKWARD) | st.text(max_size=2)).map("".join))
def test_text_never_becomes_syntax(text):
    game = Game.from_moves(Position.start(), [Move((11, 15))], {"Event": text})
    game.plies[0].comments.append(text)
    restored = read_back(game)
    assert (len(restored.tags), len(restored.plies), len(restored.plies[0].comments)) == (1, 1, 1)
    assert format_game(restored) == format_game(game)


@pytest.mark.parametrize(
    ("stated", "written"),
    [
        (["2-0"], '[Result "1-0"]'),
        (["Red wins"], '[Result "1-0"]'),
        (["*", "0-2", "White wins"], '[Result "0-1"]'),
        (["1-1"], '[Result "1/2-1/2"]'),
        (["0 - 0"], '[Result "0-0"]'),
        (["?"], '[Result "*"]'),
        (["adjourned"], '[Result "*"]\n[ResultNote "adjourned"]'),
    ],
)
def test_results_are_those_of_the_standard(stated, written):
    expected = f'{written}\n[GameType "21"]\n*\n\n'
    assert format_game(Game(tags=[("Result", text) for text in stated])) == expected
    (game,) = read_games(io.StringIO("".join(f'[Result "{text}"]' for text in stated)))
    assert (format_game(game), read_back(game)) == (expected, game)


def test_a_result_format_keeps_its_spellings():
    assert '[Result "2-0"]' in format_game(Game(tags=[("ResultFormat", "Plus draw"), ("Result", "2-0")]))


@pytest.mark.parametrize("value", [r"C:\games\new", r"\\server\share"])
def test_backslashes_are_written_as_they_are(value):
    assert format_game(Game(tags=[("Site", value)])).startswith(f'[Site "{value}"]\n')


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.text('\\" ]a', max_size=8))
def test_any_tag_reads_back_and_only_quotes_are_escaped(value):
    game = Game(tags=[("Site", value)])
    line = format_game(game).splitlines()[0]
    assert re.fullmatch(r'\[Site "(\\"|[^"])*+"\]', line)
    assert line.count("\\") == value.count("\\") + value.count('"')
    assert read_back(game) == game


def test_another_game_is_not_written_as_english():
    with pytest.raises(InputError, match="Russian"):
        format_game(Game(tags=[("Variant", "Russian")]))


@pytest.mark.parametrize("name", ["Two words", "", "FEN"])
def test_bad_tag_names_are_refused(name):
    with pytest.raises(InputError, match="tag"):
        format_game(Game(tags=[(name, "value")]))


def test_illegal_moves_make_no_game():
    with pytest.raises(IllegalMoveError):
        Game.from_moves(Position.start(), [Move((11, 18))])
