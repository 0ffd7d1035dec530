"""Whether a hold follows from a set of others and small tables, by plain recursion over two plies and the captures."""

from tests.reference.moves import moves


def _successors(position):
    found = moves(position.black, position.white, position.kings, position.black_to_move, False)
    return [type(position)(*masks, not position.black_to_move) for _, *masks in found]


def follows(position, booked, db, table_pieces):
    """The attacker moves there, as in each of the positions that are `booked`."""

    def holds(position, defending, may_step):
        children = _successors(position)
        is_quiet = not children or children[0].pieces == position.pieces
        if not children:
            return not defending
        if is_quiet and position.pieces <= table_pieces:
            return db.probe(position) != ("loss" if defending else "win")
        if not defending and position in booked:
            return True
        if is_quiet and not may_step:
            return False
        return (any if defending else all)(holds(child, not defending, False) for child in children)

    return all(holds(child, True, True) for child in _successors(position))
