import runpy
import sys
import types

import pytest

from oncetold.base import fastjson


def scanner_with_a_new_option(options):
    return options.an_option_of_the_future


@pytest.mark.parametrize(
    "core", [None, types.SimpleNamespace(make_scanner=scanner_with_a_new_option, encode_basestring_ascii=None)]
)
def test_it_works_when_the_private_core_is_gone_or_changed(monkeypatch, core):
    monkeypatch.setitem(sys.modules, "_json", core)
    module = runpy.run_path(fastjson.__file__)
    assert module["loads"](b' {"a": [1, "\\u00e9"]}\n') == {"a": [1, "é"]}
    assert module["dumps"]({"a": [1, "é"]}) == '{"a":[1,"\\u00e9"]}'
    with pytest.raises(ValueError, match=r"Expecting|not JSON"):
        module["loads"]('{"a": tru')
