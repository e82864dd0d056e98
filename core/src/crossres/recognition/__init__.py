"""The engine below both products: fitting, enrolling, searching and deciding."""
