FROM python:3.12-slim

RUN useradd --create-home fairstars
COPY . /source
RUN pip install --no-cache-dir '/source[worker,serve,encoder-runtime]'

USER fairstars
WORKDIR /home/fairstars
ENV PYTHONUNBUFFERED=1 NUMBA_CACHE_DIR=/home/fairstars/.cache/numba
# Compile the text pass and the store now, so that no container waits for them.
RUN python -c 'from fairstars import Model, Review; Model.load().score([Review("r", "b", 5, text="Good.")])' \
    && python -c 'from fairstars.store.writing.warming import warm_up; warm_up()'

ENTRYPOINT ["fairstars"]
CMD ["worker"]
