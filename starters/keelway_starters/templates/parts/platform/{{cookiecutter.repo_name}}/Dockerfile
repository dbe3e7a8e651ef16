ARG BASE_IMAGE={{ cookiecutter._base_image }}:{{ cookiecutter._keelway_version }}
FROM ${BASE_IMAGE}

# Keelway is in the base image, so its line loses the source and keeps the extras.
USER root
COPY requirements.txt /tmp/requirements.txt
# For a private requirement, build with `--secret id=netrc,src=$HOME/.netrc`. No layer keeps it.
RUN --mount=type=secret,id=netrc,target=/root/.netrc \
    installed=$(python -c 'import keelway; print(keelway.__version__)') \
    && sed -i -E "s/^(keelway(\[[^]]*\])?) *@.*/\1==$installed/" /tmp/requirements.txt \
    && pip install --no-cache-dir -r /tmp/requirements.txt
{%- for step in cookiecutter._image_steps %}
{{ step }}
{%- endfor %}

USER 10001:10001
COPY --chown=10001:10001 . .

ARG GIT_COMMIT
ENV KEELWAY_GIT_COMMIT=${GIT_COMMIT}
CMD ["keelway", "run", "--env", "prod"]
