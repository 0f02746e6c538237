"""Model-written essays, and tables of them as spreadsheets save them."""

import csv
import io

import openpyxl

QUESTION = (
    "Your town may close its swimming pool to save money. Write a letter to the council in which "
    "you argue for or against the plan. Support your view with reasons and with examples from your "
    "own life, and leave a few minutes at the end to check your spelling and your punctuation."
)


def essay(number):
    return (
        f"The pool should stay open, and I can give {number + 2} reasons. Children learn to swim "
        'there; older people, my aunt among them, call it "the cheapest doctor in town".\n\n'
        "Closing it would save a little, but the cost would come back in other ways. Families "
        "would drive to the next town, or they would give up swimming altogether."
    )


def delimited(rows, separator=","):
    csv.writer(buffer := io.StringIO(), delimiter=separator).writerows(rows)
    return buffer.getvalue()


def workbook(change=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()
