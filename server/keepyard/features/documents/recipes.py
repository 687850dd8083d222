"""Recipes: commands that the server's admin has defined, run on copies with checked parameters."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import Field, JsonValue

from keepyard.db.vaults import Role
from keepyard.errors import Invalid, KeepyardError, NotFound, Unavailable, quoted
from keepyard.features.documents import pandoc, parser_process
from keepyard.features.documents.attachments import Attachment, described
from keepyard.features.documents.readers.model import suffix_of
from keepyard.features.documents.readers.parse import answer_in
from keepyard.features.documents.reading import vault_file
from keepyard.features.documents.saving import Saved, store_file
from keepyard.features.documents.work_folder import WorkFolder, find_program, work_folder
from keepyard.operations.common.doctor_checks import Finding, ok, problem, warning
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.sandbox import sandbox_of
from keepyard.operations.common.services import Context, Services
from keepyard.operations.common.shapes import Arguments, BaseHash, InVault, Page, Result, optional
from keepyard.operations.files import temporary_files
from keepyard.paths import name_of, portable_name, vault_path
from keepyard.settings import Settings
from keepyard.settings.documents import PLACEHOLDER, Recipe, RecipeParameter
from keepyard.vault.changes import Change
from keepyard.vault.gate import File
from keepyard.vault.handle import Vault

_SAFE = re.compile(r"[^\W_][\w .,:+=@-]{0,199}")
_SHOWN_CHARACTERS = 20_000
_EXPORTS = {f"pandoc-{kind}": f".{kind}" for kind in ("docx", "html", "pdf")}
_BUILT_IN = {
    name: Recipe(
        description=f"Export a note as {suffix[1:].upper()}, with its wikilinks, embeds and images resolved.",
        command=("pandoc", "{input}", "{output}"),
        parameters={
            "input": RecipeParameter(type="vault-file", suffix=".md"),
            "output": RecipeParameter(type="vault-output", suffix=suffix),
        },
        seconds=120,
    )
    for name, suffix in _EXPORTS.items()
}


class RecipeSummary(Result):
    id: str
    description: str
    parameters: dict[str, dict[str, Any]]
    problem: str | None = optional("Why it cannot run on this server.")


class ExecuteRecipe(InVault):
    tool_requires = ("params",)

    recipe_id: str
    params: dict[str, JsonValue] = {}
    base_hash: BaseHash = Field(None, description="To replace an existing output file.")


class Executed(Result):
    saved: Saved | None = optional("The output, if it was written to the vault.")
    attachment: Attachment | None = optional("The output, as a private download that expires.")
    stdout: str | None = optional()
    warning: str | None = optional()


def recipes_of(settings: Settings) -> dict[str, Recipe]:
    return _BUILT_IN | settings.recipes


@operation(Effect.READ, "List the recipes that execute_recipe can run, with their parameters.", "documents")
def list_recipes(context: Context, arguments: Arguments) -> Page[RecipeSummary]:
    items = [
        RecipeSummary(
            id=name,
            description=recipe.description,
            parameters={key: each.model_dump(exclude_defaults=True) for key, each in recipe.parameters.items()},
            problem=(missing := _missing(context.services, name)) and str(missing),
        )
        for name, recipe in recipes_of(context.settings).items()
    ]
    return Page(items=items, total=len(items))


@operation(
    Effect.RUN,
    "Run a command that the server's admin has defined, on copies of vault files. Built in: pandoc-docx, pandoc-html "
    "and pandoc-pdf export a note, with params {input: its path, output?: a path in the vault}. Without output you get "
    "a download. list_recipes gives the others.",
    "documents",
    role=Role.READER,
)
def execute_recipe(context: Context, vault: Vault, arguments: ExecuteRecipe) -> Executed:
    name, recipes = arguments.recipe_id, recipes_of(context.settings)
    if (recipe := recipes.get(name)) is None:
        raise NotFound(f"There is no recipe {quoted(name)}.", f"Choose from {', '.join(recipes)}.")
    values = _checked(recipe, arguments.params)
    output = next((key for key, each in recipe.parameters.items() if each.type == "vault-output"), None)
    if destination := values.get(output or ""):
        vault.access.require_write([destination])
    if missing := _missing(context.services, name):
        raise missing
    inputs = {
        key: vault_file(vault, values[key]) for key, each in recipe.parameters.items() if each.type == "vault-file"
    }
    with work_folder(context.services, recipe.seconds) as work:
        data: bytes | None
        if name in context.settings.recipes:
            data, stdout, warnings = _run(work, recipe, values, inputs, output)
        else:
            (data, warnings), stdout = pandoc.export(work, vault, inputs["input"], _EXPORTS[name]), ""
    saved = attachment = None
    if data is not None and destination:
        saved = store_file(context, vault, Change(destination, arguments.base_hash, data), "execute_recipe")
    elif data is not None and output:
        stem = next((name_of(file.path).rpartition(".")[0] for file in inputs.values()), "") or name
        item = temporary_files.put(
            context, vault.record.id, portable_name(stem + recipe.parameters[output].suffix), data, is_export=True
        )
        attachment = described(context, vault, item)
    notice = " ".join(list(dict.fromkeys(warnings))[:10])
    return Executed(saved=saved, attachment=attachment, stdout=stdout or None, warning=notice or None)


def _run(
    work: WorkFolder, recipe: Recipe, values: Mapping[str, str], inputs: Mapping[str, File], output: str | None
) -> tuple[bytes | None, str, list[str]]:
    """The program never sees a name that a user chose: each file is named for its parameter."""
    names = dict(values)
    for key, file in inputs.items():
        suffix = suffix_of(file.path)
        names[key] = key + (suffix if re.fullmatch(r"\.[a-z0-9]{1,12}", suffix) else "")
        work.put(names[key], file.content)
    if output:
        names[output] = output + recipe.parameters[output].suffix
    command = [PLACEHOLDER.sub(lambda found: names.get(found[1], found[0]), part) for part in recipe.command]
    done = work.run(command)
    work.require(command[0], done)
    data = work.take(names[output]) if output else None
    if output and data is None:
        raise Invalid("The recipe made no output file.", "Check the input, or ask the server's admin.")
    stdout = done.stdout.decode(errors="replace").replace("\0", "")
    cut = [f"Only the first {_SHOWN_CHARACTERS} characters of its output are shown."]
    return data, stdout[:_SHOWN_CHARACTERS], cut if len(stdout) > _SHOWN_CHARACTERS else []


def _checked(recipe: Recipe, given: Mapping[str, Any]) -> dict[str, str]:
    remedy = f"Its parameters are: {', '.join(recipe.parameters) or 'none'}."
    if unknown := given.keys() - recipe.parameters.keys():
        raise Invalid(f"This recipe has no parameter {quoted(min(unknown))}.", remedy)
    values = {}
    for key, parameter in recipe.parameters.items():
        value = parameter.default if given.get(key) in (None, "") else given[key]
        if value is not None:
            values[key] = _value(key, parameter, value)
        elif parameter.type != "vault-output":
            raise Invalid(f"The parameter {key} is required.", remedy)
    return values


def _value(key: str, parameter: RecipeParameter, value: Any) -> str:
    def wrong(remedy: str) -> Invalid:
        return Invalid(f"{quoted(str(value), 80)} is not allowed as the parameter {key}.", remedy)

    if parameter.type == "number":
        text = str(value)
        if (
            not re.fullmatch(r"-?[0-9]{1,16}(\.[0-9]{1,16})?", text)
            or not parameter.minimum <= float(text) <= parameter.maximum
        ):
            raise wrong(f"Give a number from {parameter.minimum:g} to {parameter.maximum:g}.")
        return text.removesuffix(".0") if float(text) else "0"
    if parameter.type == "enum":
        if str(value) not in parameter.choices:
            raise wrong(f"Choose from {', '.join(parameter.choices)}.")
        return str(value)
    if not isinstance(value, str):
        raise wrong("Give text.")
    if parameter.type == "safe-string":
        if not _SAFE.fullmatch(value) or ".." in value:
            raise wrong("Give up to 200 letters, digits, spaces and _ . , : + = @ -, starting with a letter or digit.")
    elif not vault_path(value).lower().endswith(parameter.suffix):
        raise wrong(f"Give a path that ends with {parameter.suffix}.")
    return value


def _missing(services: Services, name: str) -> Unavailable | None:
    try:
        if name not in services.settings.recipes:
            pandoc.check_programs(services, _EXPORTS[name])
        elif find_program(services.settings.recipes[name].command[0]) and (why := sandbox_of(services).problem()):
            return why.refusal("This recipe")
    except Unavailable as error:
        return error
    return None


def check_recipes(services: Services) -> Iterator[Finding]:
    try:
        answer_in(parser_process.parsed(services.settings, "html", b"<p>Does the parser start?"))
        yield ok("Documents can be parsed.")
    except KeepyardError as error:
        yield problem(f"No document can be parsed. {error.message}", "Reinstall Keepyard with its dependencies.")
    for name in recipes_of(services.settings):
        missing = _missing(services, name)
        yield (
            warning(f"The recipe {name} cannot run. {missing.message}", missing.remedy)
            if missing
            else ok(f"The recipe {name} can run.")
        )
