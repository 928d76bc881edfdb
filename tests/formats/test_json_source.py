import json

import pytest

from remedy.common.json_source import parse_json


@pytest.mark.parametrize(
    ("piece", "times", "limit"),
    [("{},", 200_001, "200,000 objects"), ("1,", 1_000_001, "1,000,000 values"), ("\n", 2**21, "000 lines")],
)
def test_a_flood_is_refused(piece, times, limit):
    with pytest.raises(json.JSONDecodeError, match=limit):
        parse_json(f"[{piece * times}1]")
