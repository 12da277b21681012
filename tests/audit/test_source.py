import pytest

from bot.confirm.probe.test_inventory.source import ParsedModule

X = "def test_x(): pass\n"
T = "class T:\n    def test_x(self): pass\n"


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        (X + X, ["test_x"]),
        (X + "@mark.slow\nasync def test_x(): test_x\n", ["test_x"]),
        (T + "    def test_x(self): pass\n", ["T::test_x"]),
        (T + "class T:\n    def test_y(self): super(T, self)\n", ["T::test_x"]),
        (f"if gpu:\n    {X}    {X}", ["test_x"]),
        (f"if gpu:\n    {X}else:\n    {X}", []),
        (f"try:\n    {X}except ImportError:\n    {X}", []),
        (f"{X}if gpu:\n    {X}", []),
        (f"@typing.overload\n{X}@overload\n{X}{X}", []),
        (f"{X}test_y = test_x\n{X}", []),
        (f"{T}instantiate_device_type_tests(T, globals())\n{T}", []),
        (f"{T}class T(T): pass\n", []),
        (X + T, []),
        ("def helper(): pass\n" * 2, []),
        (f"def outer():\n    {X}    {X}", []),
    ],
)
def test_which_definitions_hide_a_test(tmp_path, text, hidden):
    (tmp_path / "a.py").write_text(text)
    found = ParsedModule(tmp_path, "a.py").shadows(())
    assert [shadow.id.removeprefix("a.py::") for shadow in found] == hidden
