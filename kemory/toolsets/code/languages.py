"""The grammars, and what counts as a definition in each. A new language is one entry here."""

import importlib
import os
from functools import cache

from tree_sitter import Language, Parser, Query


def _named(**kinds: str) -> str:
    """Patterns for the node types that have a `name` field."""
    return " ".join(
        f"({node} name: (_) @name) @{kind}" for kind in kinds for node in kinds[kind].split()
    )


_PYTHON = _named(function="function_definition", type="class_definition") + (
    "(module (expression_statement (assignment left: (identifier) @name) @value))"
)
_GO = _named(function="function_declaration", type="type_spec type_alias") + (
    """(method_declaration name: (_) @name) @function
    (source_file (const_declaration (const_spec name: (identifier) @name) @value))
    (source_file (var_declaration (var_spec name: (identifier) @name) @value))"""
)
_RUST = _named(
    function="function_item function_signature_item macro_definition",
    type="struct_item enum_item union_item trait_item type_item",
    value="const_item static_item",
) + ("(impl_item type: (_) @name) @scope (mod_item name: (_) @name body: (_)) @scope")
_CALLABLE = "[(arrow_function) (function_expression) (generator_function)]"
_JAVASCRIPT = _named(
    function="function_declaration generator_function_declaration method_definition",
    type="class_declaration",
) + (
    f"""(variable_declarator name: (identifier) @name value: {_CALLABLE}) @function
    (pair key: (property_identifier) @name value: {_CALLABLE}) @function
    (assignment_expression left: (member_expression property: (_) @name) right: {_CALLABLE})
        @function
    (program (_ (variable_declarator name: (identifier) @name) @value))
    (export_statement (_ (variable_declarator name: (identifier) @name) @value))"""
)
_TYPESCRIPT = (
    _JAVASCRIPT
    + f"(public_field_definition name: (_) @name value: {_CALLABLE}) @function"
    + _named(
        function="function_signature",
        type="abstract_class_declaration interface_declaration enum_declaration"
        " type_alias_declaration",
    )
)
_TYPES = "class_declaration interface_declaration enum_declaration"
_METHODS = "method_declaration constructor_declaration"
_JAVA = _named(function=_METHODS, type=f"{_TYPES} record_declaration annotation_type_declaration")
_C_SHARP = _named(
    function=_METHODS,
    type=f"{_TYPES} record_declaration struct_declaration",
    value="property_declaration",
)
_KOTLIN = _named(function="function_declaration", type="class_declaration object_declaration")
_PHP = _named(function="function_definition method_declaration", type=f"{_TYPES} trait_declaration")
_RUBY = _named(function="method singleton_method", type="class module")
_C = _named(function="preproc_function_def", value="preproc_def") + (
    """(function_definition declarator: (_) @name) @function
    (type_definition declarator: (_) @name) @type
    (struct_specifier name: (_) @name body: (_)) @type
    (union_specifier name: (_) @name body: (_)) @type
    (enum_specifier name: (_) @name body: (_)) @type"""
)
_CPP = _C + "(class_specifier name: (_) @name body: (_)) @type"

# Endings: the wheel's module after `tree_sitter_`, its function, and the patterns.
GRAMMARS = {
    "py pyi": ("python", "language", _PYTHON),
    "go": ("go", "language", _GO),
    "rs": ("rust", "language", _RUST),
    "js jsx mjs cjs": ("javascript", "language", _JAVASCRIPT),
    "ts mts cts": ("typescript", "language_typescript", _TYPESCRIPT),
    "tsx": ("typescript", "language_tsx", _TYPESCRIPT),
    "java": ("java", "language", _JAVA),
    "cs": ("c_sharp", "language", _C_SHARP),
    "kt kts": ("kotlin", "language", _KOTLIN),
    "php": ("php", "language_php", _PHP),
    "rb rake": ("ruby", "language", _RUBY),
    "c": ("c", "language", _C),
    "h cc cpp cxx hh hpp hxx": ("cpp", "language", _CPP),
}
_BY_ENDING = {f".{one}": GRAMMARS[endings] for endings in GRAMMARS for one in endings.split()}


def for_path(path: str) -> tuple[Parser, Query] | None:
    if not (grammar := _BY_ENDING.get(os.path.splitext(path)[1].lower())):
        return None
    language, query = _load(*grammar)
    return Parser(language), query


@cache
def _load(module: str, function: str, patterns: str) -> tuple[Language, Query]:
    language = Language(getattr(importlib.import_module(f"tree_sitter_{module}"), function)())
    return language, Query(language, patterns)
