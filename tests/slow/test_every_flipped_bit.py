from tests.store import test_mishaps
from tests.store.test_mishaps import applied  # noqa: F401


def test_damage_to_each_byte_of_a_store(applied, tmp_path):  # noqa: F811
    test_mishaps.test_damage_anywhere_in_the_file_gives_the_right_answer_or_says_to_restore(applied, tmp_path, 1 << 20)
