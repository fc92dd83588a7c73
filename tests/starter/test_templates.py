"""How much of a Helm template is rendered, and that what is not known is never made up."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.starter.templates import REQUIRED, UNKNOWN, Chart

VALUES = {"on": True, "off": False, "port": 8, "name": "", "env": {"A": "1", "B": "2"}, "args": ["-x", "-y"]}
HELPERS = """{{/* A comment, with {{ braces }}. */}}
{{- define "name" -}}{{ .Values.name | default "nimbus" }}{{- end }}
{{- define "loop" }}{{ include "loop" . }}{{ include "loop" . }}{{ end }}"""


def render(template):
    return Chart("nimbus", VALUES, HELPERS).render(template)


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ .Values.port | quote }} {{ .Values.on }} {{ .Values.absent.deeper }}|", '"8" true |'),
        ("a\n  {{- if .Values.off }}b{{ else if gt (int .Values.port) 0 }}c{{ else }}d{{ end -}}\n e", "ace"),
        ("{{ with .Values.env }}{{ .A }}{{ $.Values.port }}{{ end }}{{ with .Values.name }}x{{ end }}", "18"),
        ("{{ range $key, $value := .Values.env }}{{ $key }}={{ $value }},{{ end }}", "A=1,B=2,"),
        ("{{ range .Values.args }}{{ . }}{{ end }}", "-x-y"),
        ('{{ $a := include "name" . }}{{ printf "%s-%d" $a 3 }}', "nimbus-3"),
        ("args:{{ toYaml .Values.args | nindent 2 }}", "args:\n  - -x\n  - -y"),
        ("{{ (.Values.env).B }}", "2"),
        ('{{ required "Name it." .Values.name }} {{ required "" .Values.port }}', f"{REQUIRED} 8"),
    ],
)
def test_the_default_values_are_filled_in(template, text):
    assert render(template) == text


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("a: {{ randAlpha 5 | trunc 3 }}", f"a: {UNKNOWN}"),
        ("a: x{{ if .Capabilities.KubeVersion }}-new{{ end }}", f"a: x{UNKNOWN}"),
        ('a: 1\n{{- if semverCompare "1" "2" }}\nb: 2\n{{- else }}\nb: 3\n{{- end }}', "a: 1"),
        ('a: 1{{ include "absent" . | nindent 2 }}', "a: 1"),
        ('{{ include "loop" . }}', ""),
    ],
)
def test_what_cannot_be_known_is_marked_or_left_out(template, text):
    assert render(template) == text


PIECES = ["{{", "}}", "{{- ", "if ", "else ", "end", "range ", "with ", "(", ")", "|", '"', "$a := ", " ", "3 "]
PIECES += [".Values.env ", ".Values.args ", "nindent ", "eq ", "printf ", '"%d%s" ', "include ", "and ", "toYaml "]


@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_no_template_raises(pieces):
    assert isinstance(render(f"{{{{{''.join(pieces)}}}}}"), str)
