"""A project as the bytes of its file."""

import io

from mbay_app.project.home import export_project


def exported(project):
    stream = io.BytesIO()
    export_project(project, stream)
    return stream.getvalue()
