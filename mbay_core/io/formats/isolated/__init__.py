"""Parsers that run in a process of their own, under the limit on memory.

A small file can make them ask for gigabytes or crash, and there that ends nothing else. Nothing in this
package imports pandas, so the process starts quickly.
"""
