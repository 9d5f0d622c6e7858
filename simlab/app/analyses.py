"""The experiments that the page offers, and what it shows of each first."""

from io import BytesIO

from simlab.config.keys import Key

# Each one's usual keys and groups, with the user's data first. All others are folded away.
USUAL = {
    "rasch_fit": "responses participants trials chance scale dif person_predictors where",
    "rasch_score": "responses calibration trials population",
    "rasch_compare": "responses participants trials chance classes where",
    "perplexity": "transcripts participants reference.path reference.group covariates language",
    "effect_sizes": "probes trials show_ids",
    "lesion_fit": "profiles responses trials lexicon.languages show_ids",
    "rehabilitation": "patients lesions dislex treatment sessions visit show_ids",
    "lesion_sweep": "history dislex architecture lesion speaker instances",
}
# The first screen's headings, by the experiment that each stands above.
SUBJECTS = {"rasch_fit": "Test scores", "perplexity": "Descriptions", "effect_sizes": "Naming"}
# The headers of a blank table, by the key that takes it.
TEMPLATES = {
    "responses": "person item correct trials",
    "participants": "id group age",
    "transcripts": "id group text",
    "probes": "patient session phase set correct trials",
    "profiles": "patient visit correct semantic formal mixed unrelated nonword no_response",
    "patients": "patient age aoa_es aoa_en post_exposure_es post_exposure_en "
    "baseline_es baseline_en",
    "history": "from_age to_age use_es use_en",
}
# In `lesion_fit`, the key `responses` takes trials of naming.
NAMING_TEMPLATES = TEMPLATES | {"responses": "patient visit item response"}
# The inputs that one run writes for another, and the name of each one's file.
WRITTEN = {"calibration": "calibration.pt", "reference.path": "norms.pt", "lesions": "fits.csv"}


def blank_workbook(keys: dict[str, Key], key: str) -> bytes:
    """A table to fill in, with each column's meaning as a comment on its header."""
    from openpyxl import Workbook
    from openpyxl.comments import Comment

    book, content = Workbook(), BytesIO()
    sheet = book.worksheets[0]
    sheet.append((NAMING_TEMPLATES if "profiles" in keys else TEMPLATES)[key].split())
    sheet.column_dimensions["A"].number_format = "@"  # text, so that the id 007 keeps its zeros
    for cell in sheet[1]:
        sheet.column_dimensions[cell.column_letter].width = 18
        if column := keys.get(f"columns.{cell.value}"):
            cell.comment = Comment(column.field.description or "", "simlab")
    book.save(content)
    return content.getvalue()
