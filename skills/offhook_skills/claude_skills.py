"""This module holds the skill that puts a question to Claude."""

from typing import Annotated

from pydantic import Field, SecretStr

from offhook import FromEnv, LanguageModel, Skill, SkillConfig, tool


class ClaudeSkills(Skill):
    """Puts a hard question to Anthropic's Claude."""

    name = "claude_skills"
    tags = ("models",)

    class Config(SkillConfig):
        """These are the options of `claude_skills`."""

        api_key: Annotated[SecretStr | None, FromEnv("ANTHROPIC_API_KEY")] = Field(
            None, description="The key for Anthropic's API."
        )
        base_url: str | None = Field(None, description="Where the API is, if not at Anthropic.")
        model: str = Field("claude-haiku-5-5", description="The model's id.")
        system_prompt: str = Field(
            "Your answer will be read out on a phone call. Be brief, and use no Markdown.",
            description="Claude's standing instructions. The agent's own follow them.",
        )
        max_tokens: int = Field(
            4096, gt=0, description="The longest answer, hidden reasoning included."
        )

    config: Config

    async def setup(self) -> None:
        config = self.config
        self._model = await LanguageModel.open(
            self.agent,
            f"anthropic:{config.model.removeprefix('anthropic:')}",
            base_url=config.base_url,
            api_key=config.api_key.get_secret_value() if config.api_key else None,
            max_tokens=config.max_tokens,
        )

    @tool(timeout=25)
    async def ask_claude(
        self,
        prompt: Annotated[str, Field(pattern=r"\S")],
        system_prompt: str | None = None,
    ) -> str:
        """Ask another AI model for hard reasoning, analysis or a summary.

        Args:
            prompt: The question and every fact it needs. It has not heard the call.
            system_prompt: A role or style.
        """
        rules = "\n\n".join(filter(None, [self.config.system_prompt, system_prompt]))
        return await self._model.ask(prompt, system_prompt=rules)
