"""Jinja's compiler, changed so that variables are read when they are used, and values are written out unconverted."""

from collections.abc import Iterable, Iterator
from typing import Any

from jinja2 import nodes
from jinja2.compiler import CodeGenerator, CompilerExit, Frame

from moorage.tasks.dialect.syntax import changed_by_calls

OUTSIDE = ...
"""What a name is bound to that the template has not set. No template can make this value."""
_WITH_OUTPUT = (nodes.If, nodes.For, nodes.With, nodes.Include, nodes.FilterBlock, nodes.CallBlock, nodes.Output)
_SILENT = (nodes.Assign, nodes.AssignBlock, nodes.Import, nodes.FromImport, nodes.ExprStmt)


class Compiler(CodeGenerator):
    def visit_Name(self, node: nodes.Name, frame: Frame) -> None:
        if node.ctx != "load":
            super().visit_Name(node, frame)
            return
        self.write(f"(context.variable({node.name!r}) if {frame.symbols.ref(node.name)} is ... else ")
        super().visit_Name(node, frame)
        self.write(")")

    def visit_List(self, node: nodes.List, frame: Frame) -> None:
        self.write("environment.literal_list(")
        super().visit_List(node, frame)
        self.write(")")

    def visit_Dict(self, node: nodes.Dict, frame: Frame) -> None:
        self.write("environment.literal_dict(")
        super().visit_Dict(node, frame)
        self.write(")")

    def visit_Test(self, node: nodes.Test, frame: Frame) -> None:
        """That a secret is defined is no secret."""
        if node.name not in ("defined", "undefined") or not isinstance(node.node, nodes.Name):
            super().visit_Test(node, frame)
            return
        negation = "not " if node.name == "undefined" else ""
        self.write(
            f"({negation}context.defines({node.node.name!r}) if {frame.symbols.ref(node.node.name)} is ... else "
        )
        super().visit_Test(node, frame)
        self.write(")")

    def visit_Output(self, node: nodes.Output, frame: Frame) -> None:
        if frame.require_output_check:
            if self.has_known_extends:
                return
            self.writeline("if parent_template is None:")
            self.indent()
        for child in node.nodes:
            self.start_write(frame, child)
            if isinstance(child, nodes.TemplateData):
                self.write(repr(child.data))
            else:
                self._write_value(child, frame)
            self.end_write(frame)
        if frame.require_output_check:
            self.outdent()

    def _write_value(self, node: nodes.Expr, frame: Frame) -> None:
        self.write("(written if type(written := ")
        self.visit(node, frame)
        is_final = frame.buffer is None
        self.write(f") is str else environment.output(written, {self.name!r}, {node.lineno}, {is_final}))")


class PreviewCompiler(Compiler):
    """A statement that cannot be computed is masked, and so is whatever it might have set or changed."""

    def visit_Name(self, node: nodes.Name, frame: Frame) -> None:
        self.write("environment.rendering.seen(" if node.ctx == "load" else "")
        super().visit_Name(node, frame)
        self.write(")" if node.ctx == "load" else "")

    def blockvisit(self, body: Iterable[nodes.Node], frame: Frame) -> None:
        self.writeline("pass")
        try:
            for node in _one_by_one(body):
                if isinstance(node, (*_WITH_OUTPUT, *_SILENT)) and not _is_text(node):
                    self._visit_masking(node, frame)
                else:
                    self.visit(node, frame)
        except CompilerExit:
            pass

    def _visit_masking(self, node: nodes.Node, frame: Frame) -> None:
        self.writeline("try:")
        self.indent()
        self.writeline("pass")
        self.visit(node, frame)
        self.outdent()
        self.writeline("except environment.masked_errors as error:")
        self.indent()
        changed = ", ".join(f"{name!r}: {frame.symbols.find_ref(name) or '...'}" for name in set(_changed_by(node)))
        self.writeline(f"hidden = environment.rendering.hide(error, {{{changed}}})")
        for name in set(_set_by(node)) & frame.symbols.refs.keys():
            self.writeline(f"{frame.symbols.ref(name)} = hidden")
            if frame.toplevel:
                self.writeline(f"context.vars[{name!r}] = hidden")
                self.writeline(f"context.exported_vars.add({name!r})")
        if _writes(node) and not (frame.require_output_check and self.has_known_extends):
            self.simple_write("hidden.mask", frame)
        self.outdent()


def _one_by_one(body: Iterable[nodes.Node]) -> Iterator[nodes.Node]:
    for node in body:
        if isinstance(node, nodes.Output):
            yield from (nodes.Output([child], lineno=child.lineno) for child in node.nodes)
        else:
            yield node


def _is_text(node: nodes.Node) -> bool:
    return isinstance(node, nodes.Output) and isinstance(node.nodes[0], nodes.TemplateData)


def _writes(node: nodes.Node) -> bool:
    if isinstance(node, nodes.If | nodes.For):
        return any(map(_writes, (*node.body, *getattr(node, "elif_", ()), *node.else_)))
    return isinstance(node, (*_WITH_OUTPUT, nodes.Block))


def _set_by(node: nodes.Node) -> Iterator[str]:
    """The names that a statement may set in the scope that it stands in."""
    match node:
        case nodes.If():
            yield from (name for inner in (*node.body, *node.elif_, *node.else_) for name in _set_by(inner))
        case nodes.Assign() | nodes.AssignBlock():
            targets: Any = (node.target, *node.target.find_all(nodes.Name))
            yield from (each.name for each in targets if isinstance(each, nodes.Name))
        case nodes.Macro():
            yield node.name
        case nodes.Import():
            yield node.target
        case nodes.FromImport():
            yield from (name if isinstance(name, str) else name[1] for name in node.names)


def _changed_by(node: nodes.Node) -> Iterator[str]:
    """The names of the lists, mappings and namespaces that a statement may change."""
    yield from (each.name for each in node.find_all(nodes.NSRef))
    yield from changed_by_calls(node)
