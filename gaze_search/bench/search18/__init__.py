"""The COCO-Search18 benchmark: the dataset, the searches, their figures and the report."""
