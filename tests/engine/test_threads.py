import pytest

from sesqui.runtime.threads import cores_of_quota


@pytest.mark.parametrize(("text", "cores"), [("max 100000\n", None), ("150000 100000\n", 2), ("1000 100000\n", 1)])
def test_a_containers_quota_limits_the_cores(tmp_path, text, cores):
    assert cores_of_quota(tmp_path / "absent") is None
    (tmp_path / "cpu.max").write_text(text)
    assert cores_of_quota(tmp_path / "cpu.max") == cores
