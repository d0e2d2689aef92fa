import pytest

from candidates.errors import InputError
from glacier_retrieval.training.config import load_recipe


def test_a_file_changes_its_base(tmp_path):
    (tmp_path / "c.toml").write_text('base = "paper"\n[model]\nqueries = 50\n[training]\nweight_decay = 1')
    recipe = load_recipe(tmp_path / "c.toml")
    assert (recipe.model.queries, recipe.model.width, recipe.training.weight_decay) == (50, 256, 1.0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[training]\nepoch = 3", "'epoch' is not a setting"),
        ("[training]\nepochs = 0", "cannot be 0"),
        ("[training]\nepochs = 2.5", "cannot be 2.5"),
        ("[training]\nloss = 'other'", "cannot be 'other'"),
        ("[model]\nwidth = 30", "multiple"),
        ("epochs = 3", "may hold only"),
        ("[model", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "c.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_recipe(tmp_path / "c.toml")
