ARG BASE_IMAGE={{ cookiecutter._base_image }}:{{ cookiecutter._keelway_version }}
FROM ${BASE_IMAGE}
