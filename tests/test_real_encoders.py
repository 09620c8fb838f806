"""The default encoders, which are downloaded. Set EVOLW_TEST_DOWNLOADS=1 to run these."""

import numpy as np
import pytest
from conftest import DOWNLOADS
from PIL import Image
from sklearn.datasets import load_sample_images

from evolw import EvolwClassifier, load
from evolw.features.photos import PHOTOGRAPHS
from evolw.features.texts import ENGLISH
from evolw.pretrained.encoder import Encoder

pytestmark = pytest.mark.skipif(not DOWNLOADS, reason="EVOLW_TEST_DOWNLOADS is not set")

LABELED = {
    "My card payment was declined at the shop": "money",
    "I was charged twice for one transfer": "money",
    "The striker scored twice in the final": "sport",
    "Our team lost the match on penalties": "sport",
}
# They share no telling word with the labeled ones.
NEW = {"How do I open a savings account?": "money", "The goalkeeper was injured during the game": "sport"}


def test_texts_at_the_defaults(tmp_path):
    model = EvolwClassifier(random_state=0).fit([*LABELED], [*LABELED.values()])
    model.save(tmp_path / "model")
    encoder = load(tmp_path / "model").model_.encoded[0].encoder
    assert (encoder.name, len(encoder.revision)) == (ENGLISH, 40)
    assert load(tmp_path / "model").predict([*NEW]).tolist() == [*NEW.values()]


def test_vectors_are_those_of_sentence_transformers():
    from sentence_transformers import SentenceTransformer

    texts = [*LABELED, *NEW]
    theirs = SentenceTransformer(ENGLISH, device="cpu").encode(texts)
    for in_bytes, least in (False, 0.99999), (True, 0.99):
        ours = Encoder("text", ENGLISH, in_bytes=in_bytes).vectors(texts, [text.encode() for text in texts])
        assert (ours * theirs).sum(1).min() > least


def test_another_language_gets_the_multilingual_encoder():
    german = ["Meine Kartenzahlung wurde abgelehnt", "Die Überweisung ist nicht angekommen"]
    german += ["Der Stürmer traf im Finale zweimal", "Unsere Mannschaft hat das Spiel verloren"]
    model = EvolwClassifier(random_state=0).fit(german, [*LABELED.values()])
    assert model.predict(["¿Cómo abro una cuenta de ahorros?", "Le gardien de but est blessé"]).tolist() == [
        *NEW.values()
    ]


@pytest.mark.parametrize("name", [PHOTOGRAPHS, "timm/resnet18.a1_in1k"])
def test_photographs(tmp_path, name):
    paths = []
    for index in range(12):
        photo = Image.fromarray(load_sample_images().images[index % 2])
        paths.append(tmp_path / f"{index}.jpg")
        crop = photo.crop((15 * index, 4 * index, 15 * index + 380, 4 * index + 380))
        (crop if index < 6 else crop.convert("L")).save(paths[-1])  # the colours are no help
    model = EvolwClassifier(encoder=name, random_state=0).fit(paths[:6], np.arange(6) % 2)
    assert model.predict(paths[6:]).tolist() == [0, 1] * 3
