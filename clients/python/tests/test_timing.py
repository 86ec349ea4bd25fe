import pytest

from seatlease._timing import retry_pause


@pytest.mark.parametrize(
    ("failures", "retry_after", "limits", "shortest", "longest"),
    [
        (1, 0, {}, 1, 3),
        (3, 0, {}, 1, 9),
        (5000, 0, {}, 1, 31),
        (1, 60, {}, 61, 63),
        (9, 10, {"until_deadline": 3}, 10.5, 11),
        (9, 0, {"lifetime": 3}, 1, 2),
        (9, 0, {"until_deadline": 0.01}, 0.2, 0.2),
        (1, 300, {"until_lost": 30}, 20, 20),
    ],
)
def test_back_off_fills_its_range(
    failures: int, retry_after: float, limits: dict[str, float], shortest: float, longest: float
) -> None:
    pauses = [retry_pause(failures, retry_after, **limits) for _ in range(2000)]
    assert shortest <= min(pauses) <= (shortest + longest) / 2 <= max(pauses) <= longest
