"""A correct CCM for the fake AWS. Its provider has the methods of cloudprovider.Interface, under Python names."""
