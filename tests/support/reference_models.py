"""Runs in an environment that has PyTorch: prints what sentence-transformers and transformers make of some texts.

It reads a JSON request on standard input. Small models of random weights stand in for the heads and modules that no
small public model has, and are saved in the request's folder.
"""

import json
import sys
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

TOKENIZER = "sentence-transformers/all-MiniLM-L6-v2"


def save_random_classifier(family, folder):
    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    size = {"hidden_size": 64, "num_attention_heads": 4, "num_hidden_layers": 2, "intermediate_size": 96}
    config = AutoConfig.for_model(
        family, vocab_size=len(tokenizer), pad_token_id=1, num_labels=1, initializer_range=0.1, **size
    )
    AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def save_random_embedder(body, folder):
    modules = [Transformer(body), Pooling(64, "max"), Dense(64, 48)]
    SentenceTransformer(modules=modules, prompts={"query": "ask: ", "document": "find: "}).save(folder)


def scores(name, query, texts):
    model, tokenizer = AutoModelForSequenceClassification.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    pairs = [tokenizer(query, text, return_tensors="pt") for text in texts]
    if model.config.model_type not in ("bert", "xlm-roberta"):
        pairs = [{"input_ids": pair["input_ids"]} for pair in pairs]
    return [model(**pair).logits.item() for pair in pairs]


def vectors(name, query, texts):
    model = SentenceTransformer(name, model_kwargs={"dtype": torch.float32})
    return [*model.encode_document(texts, batch_size=1).tolist(), model.encode_query(query).tolist()]


def main(folder, families, embedders, rerankers, query, texts):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    for family in families:
        save_random_classifier(family, Path(folder, family))
    save_random_embedder(str(Path(folder, "bert")), str(Path(folder, "dense")))
    return {
        "vectors": {name: vectors(name, query, texts) for name in embedders},
        "scores": {name: scores(name, query, texts) for name in rerankers},
    }


if __name__ == "__main__":
    print(json.dumps(main(**json.load(sys.stdin))))
