FROM python:3.12-slim

RUN useradd --create-home fairstars
COPY . /source
RUN pip install --no-cache-dir '/source[worker,serve]'

USER fairstars
WORKDIR /home/fairstars
ENV PYTHONUNBUFFERED=1 NUMBA_CACHE_DIR=/home/fairstars/.cache/numba
# Compile the text pass now, so that no container waits for it.
RUN echo '{"review_id": 1, "business_id": 1, "stars": 5, "text": "Very good."}' > /tmp/one.jsonl \
    && fairstars score /tmp/one.jsonl

ENTRYPOINT ["fairstars"]
CMD ["worker"]
