import classad2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.condor import syntax
from plugins.module_utils.condor.syntax import InputError


@pytest.mark.parametrize("typed", ["a, b", "a b", "a,b,", ["a", "b"], ["a", "A", "b"], " a\tb\r\n"])
def test_lists_as_people_type_them(typed):
    assert syntax.attribute_names(typed) == ["a", "b"]


@pytest.mark.parametrize("name", ["a-b", "1st", "", "é", "true", "Include", "a\n", "x" * 129, None])
def test_bad_attribute_names(name):
    with pytest.raises(InputError, match="not an attribute name"):
        syntax.attribute_name(name)


@pytest.mark.parametrize(
    ("value", "spelt"),
    [
        (True, "true"),
        (4, "4"),
        ("4", '"4"'),
        (0.5, "0.5"),
        ('say "hi"', r'"say \"hi\""'),
        ("$ENV_x", '"$(DOLLAR)ENV_x"'),
        ([1, "a"], '{1, "a"}'),
    ],
)
def test_literals_keep_their_type(value, spelt):
    assert syntax.literal(value) == spelt


@pytest.mark.parametrize("value", ["a\nb", "a\rb", "$(X)", "ends\\", "x" * 5000, 2**63, float("nan"), None, {}])
def test_values_that_cannot_stay_text_are_refused(value):
    with pytest.raises(InputError, match="Rack: "):
        syntax.advertised({"Rack": value})


@pytest.mark.parametrize("name", ["START", "memory", "NUM_SLOTS", "SEC_DEFAULT_AUTHENTICATION", "Machine"])
def test_an_attribute_cannot_reconfigure_the_startd(name):
    with pytest.raises(InputError, match="HTCondor's own"):
        syntax.advertised({name: 1})


@given(st.text(st.sampled_from("ab \"'$#(){};=é\t")))
def test_accepted_text_reads_back_from_a_classad(value):
    try:
        spelt = syntax.literal(value)
    except InputError:
        assert "$(" in value
    else:
        assert "$" not in spelt.replace("$(DOLLAR)", "")
        assert classad2.parseOne(f"X = {spelt.replace('$(DOLLAR)', '$')}\n")["X"] == value
