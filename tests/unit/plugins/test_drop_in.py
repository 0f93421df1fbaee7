import json
from collections import defaultdict
from pathlib import Path

import classad2
import htcondor2  # noqa: F401 - without it, some ClassAd functions give an error
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.condor import drop_in_text, knobs, trial_config
from plugins.module_utils.condor.drop_in_spec import spec_from
from plugins.module_utils.condor.knobs import Knob
from plugins.module_utils.condor.syntax import InputError


def spec(**params):
    return spec_from(defaultdict(dict, daemon="schedd", **params))


def site(**values):
    return defaultdict(Knob, {name: Knob(value, "/etc/site, line 3", name) for name, value in values.items()})


def lines(wished, found):
    return (drop_in_text.render(wished, found, json.loads) or "").splitlines()[1:]


def test_a_shared_list_is_appended_to_with_only_what_it_lacks():
    assert lines(spec(append={"L": ["a", "B", "c"]}), site(L="b,x")) == ["L = $(L) a c"]
    assert drop_in_text.render(spec(append={"L": ["a"]}), site(L="A"), json.loads) is None


def test_an_unset_list_keeps_the_one_it_falls_back_to():
    wished = spec(append={"NARROW": ["me"]}, falls_back_to={"NARROW": "WIDE"})
    assert lines(wished, site(WIDE="them")) == ["NARROW = $(NARROW:$(WIDE)) me"]
    assert lines(wished, site(WIDE="them", NARROW="few")) == ["NARROW = $(NARROW) me"]
    with pytest.raises(InputError, match="shut out all others"):
        lines(wished, site())


def once_read(wished, name, of_site):
    """What HTCondor makes of the drop-in, with this value of the site's before it, whatever the deploy saw."""
    combined, alone = (
        text for each, text in drop_in_text.assignments("\n".join(lines(wished, site()))) if each == name
    )
    return classad2.ExprTree(combined.replace(f"$({name})", of_site) if of_site else alone).eval()


def test_a_quoted_list_is_merged_and_the_larger_length_stays_even_if_the_site_sets_them_later():
    wished = spec(merge={"J": ["Machine", "Rack"]}, at_least={"N": 5})
    assert [once_read(wished, "J", value) for value in ("", '"Arch, machine"', 'strcat("A", "rch")')] == [
        "Machine,Rack",
        "Arch,machine,Rack",
        "Arch,Machine,Rack",
    ]
    assert [once_read(wished, "N", value) for value in ("", "2", "9")] == [5, 5, 9]
    with pytest.raises(InputError, match="line 3 sets J to 7, which is not a quoted string"):
        lines(wished, site(J="7"))


def test_lost_defaults_and_overrides_name_their_source():
    wished = spec(keep_defaults={"S": ["Cpus", "SlotWeight"]})
    assert drop_in_text.lost_defaults(wished, site(S="slotweight,cpus")) == []
    assert (
        "line 3 assigns S and drops HTCondor's default SlotWeight"
        in drop_in_text.lost_defaults(wished, site(S="Cpus"))[0]
    )
    assert "line 3 overrides S" in drop_in_text.unmet(wished, site(S="Cpus"), json.loads)[0]


def test_an_attribute_must_not_take_over_a_sites_setting():
    wished = spec(attributes={"Rack": 1})
    assert "uses Rack for something else" in drop_in_text.clashes(wished, site(Rack="x"))[0]
    assert drop_in_text.clashes(wished, site(Rack="x", SCHEDD_ATTRS="rack")) == []


def test_answers_of_condor_config_val():
    output = (
        "SCHEDD.A = 1 # one\n # at: /f, line 2\n # raw: SCHEDD.A = 1 # one\n\n"
        "Not defined: B\n"
        "C @=end\n x\n y\n@end\n # at: /g, line 9\n # raw: C = x\n\n"
    )
    assert knobs.parse(output, ["a", "B", "C"]) == {
        "a": Knob("1 # one", "/f, line 2", "SCHEDD.A"),
        "B": Knob(),
        "C": Knob("x y", "/g, line 9", "C"),
    }


@given(st.sets(st.text("09_-aZ.", min_size=1).filter(lambda name: name.strip("."))))
def test_a_drop_in_takes_its_place_in_byte_order(names):
    current = ["/root", *(f"/d/{name}" for name in sorted(names)), "/local"]
    before, after = trial_config.reading_order(current, Path("/d/99_x"), ["/d"])
    assert [*before, "/d/99_x", *after] == ["/root", *(f"/d/{name}" for name in sorted({*names, "99_x"})), "/local"]
