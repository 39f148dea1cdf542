"""The station"""
