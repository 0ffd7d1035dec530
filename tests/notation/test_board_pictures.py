from xml.etree import ElementTree

import pytest

from dbgen.errors import InputError
from solver.notation.pictures import board_svg, board_text
from solver.position import Position

POSITION = Position.from_fen("B:WK4,14,22,29:B1,K10")


def shapes(svg, name):
    return list(ElementTree.fromstring(svg).iter(f"{{http://www.w3.org/2000/svg}}{name}"))


def test_text_shows_each_piece_beside_its_number():
    lines = board_text(POSITION).splitlines()
    assert lines[1] == "|    b     .     .     W  |  |     1     2     3     4 |"
    assert lines[8] == "| w     .     .     .     |  | 29    30    31    32    |"
    assert lines[-1].startswith("Black to move, playing down")


def test_text_with_black_at_the_bottom():
    lines = board_text(POSITION, "black").splitlines()
    assert lines[8] == "| W     .     .     b     |  |  4     3     2     1    |"
    assert lines[-1].startswith("Black to move, playing up")


def test_notebooks_get_numbers_pieces_and_crowns():
    svg = POSITION._repr_svg_()
    assert [text.text for text in shapes(svg, "text")[:32]] == [str(square) for square in range(1, 33)]
    assert (len(shapes(svg, "circle")), len(shapes(svg, "path"))) == (6, 2)
    assert shapes(svg, "title")[0].text == POSITION.fen


@pytest.mark.parametrize(("bottom", "square_17"), [("white", "81.0,231.0"), ("black", "331.0,181.0")])
def test_an_arrow_turns_where_the_piece_lands(bottom, square_17):
    svg = board_svg(POSITION, [POSITION.parse_move("10x26")], bottom)
    assert shapes(svg, "polyline")[0].get("points").split()[1:-1] == [square_17]


def test_the_bottom_is_a_colour():
    with pytest.raises(InputError, match="'white' or 'black'"):
        board_text(POSITION, "left")
