"""Prints reports/report.schema.json."""

import json

from conformance.report.model import Report

print(json.dumps(Report.model_json_schema(mode="serialization"), indent=2))
