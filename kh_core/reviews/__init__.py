"""Owners, review dates and expiry. Triggers in 43_reviews.sql work out what is due."""
