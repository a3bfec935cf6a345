# After an edit: docker compose run --rm setup
servers: managed
web:
  pullmd: {url: "${PULLMD_SERVICE_URL}", token: "${PULLMD_API_TOKEN}"}
datasets:
  default:
    # With the docling profile:
    # conversion: {pdf: docling-serve, docling_serve: {url: "http://docling:5001", api_key: "${DOCLING_API_KEY}"}}
    sources:
      documents: {folder: documents}
