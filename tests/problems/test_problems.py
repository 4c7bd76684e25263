import pickle

from transect_site import TransectError
from transect_site.problems import Code


def test_an_error_crosses_a_process_boundary_whatever_its_place_is(tmp_path):
    with (tmp_path / "log.jsonl").open("w") as unpicklable:
        error = TransectError(Code.LOG_DAMAGED, unpicklable, "It ends early.")

    copy = pickle.loads(pickle.dumps(error))

    assert type(copy) is TransectError
    assert copy.problem == error.problem
    assert copy.problem.code is Code.LOG_DAMAGED
    assert str(copy) == str(error)
