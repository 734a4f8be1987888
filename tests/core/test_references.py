import pytest

from inkmend.core.references import Reference, option_value, parse_reference, split_list

WRITTEN = {
    "telea": Reference("telea"),
    "ssgr+steps=4": Reference("ssgr", options={"steps": "4"}),
    "Ours+GAN=telea": Reference("telea", "Ours+GAN"),
    "Ours (k=3) = telea": Reference("telea", "Ours (k=3)"),
    "'k=3, wide'=telea": Reference("telea", "k=3, wide"),
    "Bob's=telea": Reference("telea", "Bob's"),
    "misf@runs/model=telea": Reference("misf", weights="runs/model=telea"),
    "misf@runs/train.py": Reference("misf", weights="runs/train.py"),
    "n.py:N@'lr=0.1,+bs=8/w.pt'+a=1": Reference("n.py:N", weights="lr=0.1,+bs=8/w.pt", options={"a": "1"}),
    '"a,b/n.py":N': Reference("a,b/n.py:N"),
    "/home/me@lab/lr=1/n.py:N@w@2.pt": Reference("/home/me@lab/lr=1/n.py:N", weights="w@2.pt"),
    r"A=C:\nets\n.py:N@D:\w.pt+c=C:\c.yaml": Reference(
        r"C:\nets\n.py:N", "A", r"D:\w.pt", {"c": r"C:\c.yaml"}
    ),
    "n.py:N+d={'a':[1,2],'b=':3} +e=1e+3": Reference(
        "n.py:N", options={"d": "{'a':[1,2],'b=':3}", "e": "1e+3"}
    ),
    "d@sd+prompt='ink, silk+a=1'": Reference("d", weights="sd", options={"prompt": "'ink, silk+a=1'"}),
    "x (1)/b[2].py:f": Reference("x (1)/b[2].py:f"),
}


@pytest.mark.parametrize(("text", "parts"), WRITTEN.items())
def test_the_parts_are_read_and_can_be_written_again(text, parts):
    assert parse_reference(text, "telea".__eq__) == parts
    assert parse_reference(str(parts), "telea".__eq__) == parts


def test_commas_in_quotes_and_brackets_split_nothing():
    assert split_list(", ".join(WRITTEN) + ",") == list(WRITTEN)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("8", 8),
        ("'8'", "8"),
        ("1e-3", 0.001),
        ("(1,2)", (1, 2)),
        ("False", False),
        ("none", None),
        ("relu", "relu"),
        ("'山水'", "山水"),
        ("'it's ink'", "it's ink"),
        ("{'cuda':true,'ngf':32}", {"cuda": True, "ngf": 32}),
        (r"'configs\base.yaml'", r"configs\base.yaml"),
        (r'"C:\Users\me\"', "C:\\Users\\me\\"),
        (r'["configs\base.yaml", "a\new"]', [r"configs\base.yaml", r"a\new"]),
    ],
)
def test_an_options_value(text, value):
    assert option_value(text) == value
