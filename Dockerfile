FROM python:3.12-slim

RUN useradd --create-home fairstars
COPY . /source
RUN pip install --no-cache-dir '/source[worker,serve]'

USER fairstars
WORKDIR /home/fairstars
ENV PYTHONUNBUFFERED=1 NUMBA_CACHE_DIR=/home/fairstars/.cache/numba
# Compile the text pass now, so that no container waits for it.
RUN python -c 'from fairstars import Model, Review; Model.load().score([Review("r", "b", 5, text="Good.")])'

ENTRYPOINT ["fairstars"]
CMD ["worker"]
