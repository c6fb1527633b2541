import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from moorage.base.errors import Faults
from moorage.base.scalars import resolve
from moorage.base.values import same
from moorage.base.yamldoc import parse
from moorage.base.yamlout import dump

words = st.sampled_from(["a", "No", "null", "<<", "<", ": ", ":", " #", " ", "\n", "\t", "-", "1", ".", "e", "'", "|"])
texts = st.text(st.characters(codec="utf-8")) | st.lists(words).map("".join) | st.just("k" * 2000)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
data = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=12)


@settings(max_examples=600)
@given(data)
def test_what_is_written_is_read_back_by_yaml_1_1_and_by_us(value):
    text = dump(value)
    assert same(yaml.safe_load(text), value)
    assert same(resolve(parse(text, "file", Faults())[0][0]), value)
