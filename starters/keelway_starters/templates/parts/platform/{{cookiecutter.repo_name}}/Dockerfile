ARG BASE_IMAGE={{ cookiecutter._base_image }}:{{ cookiecutter._keelway_version }}
FROM ${BASE_IMAGE}

# Keelway is in the base image, so its line loses the source and keeps the extras.
USER root
COPY requirements.txt /tmp/requirements.txt
# Build secrets, which no layer keeps, reach a private repository or index. For example:
# docker build --secret id=netrc,src=$HOME/.netrc .
RUN --mount=type=secret,id=netrc,target=/root/.netrc \
    --mount=type=secret,id=pip_conf,target=/etc/pip.conf --mount=type=secret,id=ca_bundle \
    if [ -f /run/secrets/ca_bundle ]; then \
        export PIP_CERT=/run/secrets/ca_bundle GIT_SSL_CAINFO=/run/secrets/ca_bundle; fi \
    && installed=$(python -c 'import keelway; print(keelway.__version__)') \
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
