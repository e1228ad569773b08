from partita.kit.text import braced, letters


def test_a_long_list_in_braces_is_cut_short():
    assert braced([]) == "{}"
    assert braced([3, "1: 2"]) == "{3, 1: 2}"
    assert braced(range(12)).endswith("10, 11}")
    assert braced(range(13)).endswith("10, 11, …}")


def test_letters_count_like_the_columns_of_a_spreadsheet():
    names = [letters(number) for number in (0, 25, 26, 27, 701, 702)]
    assert names == ["a", "z", "aa", "ab", "zz", "aaa"]
