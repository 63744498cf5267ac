import yaml

from offhook import Harness
from offhook.config.skill_sets import OnDemand, SkillSetOptions
from offhook.loading.playbooks.library import BYTES_PER_TOKEN
from tests.fakes.github import FakeGitHub, FakeSkillsMd
from tests.support.manual import read_page, save_examples
from tests.support.playbooks import prompt_sizes, skill_md, write_library
from tests.support.server import write

PAGE = "on-demand.md"


async def test_the_repository_is_fetched(tmp_path):
    save_examples(PAGE, tmp_path)
    config = yaml.safe_load((tmp_path / "remote.yaml").read_text())
    files = {"acme/support-writing/SKILL.md": skill_md("style", body="Be brief.")}
    with FakeGitHub(files) as github, FakeSkillsMd() as skillsmd:
        fakes = {"github": {"base_url": github.url}, "skillsmd": {"base_url": skillsmd.url}}
        config["skill_sets"][0] |= fakes
        async with Harness(config=config, env={}) as h:
            assert (await h.call("load_skill", name="support-writing")).response == "Be brief."


async def test_the_python_set_reads_its_resource_at_each_load(tmp_path):
    save_examples(PAGE, tmp_path)
    config = write(tmp_path / "agent.yaml", "prompt: Hi\nskills: [offers]")
    async with Harness(config=config, env={}) as h:
        for offer in ("Bells are half price.", "Free pumps."):
            write(tmp_path / "offers.txt", offer)
            loaded = await h.call("load_skill", name="offers")
            assert loaded.response.endswith(f"## Resources\n\n### today\n\n{offer}")


async def test_the_sizes_for_200_playbooks_are_as_stated(tmp_path):
    write_library(tmp_path, 200)
    sizes = await prompt_sizes(tmp_path)
    cells = (f"{size:,} bytes, about {size // BYTES_PER_TOKEN:,} tokens" for size in sizes)
    assert f"| 200 | {' | '.join(cells)} |" in read_page("performance.md")


def test_every_option_is_documented():
    options = (*SkillSetOptions.model_fields, *OnDemand.model_fields)
    assert [name for name in options if name not in read_page(PAGE)] == []
